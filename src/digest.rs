//! Short names for long values. Not for secrets that an attacker can guess.

use std::hash::Hash;

use siphasher::sip128::{Hasher128, SipHasher};

pub(crate) fn digest(value: impl Hash) -> String {
    let mut hasher = SipHasher::new();
    value.hash(&mut hasher);
    format!("{:032x}", hasher.finish128().as_u128())
}
