#!/usr/bin/env bash
# Checks the command on live builds for every target: the probe's frames against the compiler's
# figures, and the gate's verdicts.
set -euo pipefail
cd "$(dirname "$0")/.."

# Before the cross toolchain takes over PATH.
cargo build --quiet --locked --bins --example accuracy
built=${CARGO_TARGET_DIR:-$PWD/target}/debug
fixtures=$PWD/tests/fixtures
source cross/toolchain.sh
PATH=$built:$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# The gate must not take its baseline or its settings from whatever runs this script.
unset "${!GITHUB_@}" "${!GIT_@}" CARGO_TARGET_DIR RUSTFLAGS CARGO_ENCODED_RUSTFLAGS
export GIT_CONFIG_GLOBAL=/dev/null

accuracy() {
    "$built/examples/accuracy" --tool "$built/cargo-frame-diff" "$@"
}

# enter FIXTURE: changes to a new repository in which the fixture is committed.
enter() {
    cp -r "$fixtures/$1" "$scratch" && cd "$scratch/$1"
    echo /target >.gitignore
    git init --quiet --initial-branch=main
    git add --all
    git -c user.name=test -c user.email=test@example.invalid commit --quiet --message=baseline
}

# edit SCRIPT: runs sed on the sources.
edit() {
    find . -name target -prune -o -name '*.rs' -print0 | xargs -0 sed -i "$1"
}

# gate STATUS TEXT EDIT [FLAG...]: after the sed script EDIT, the gate exits with STATUS and says TEXT.
gate() {
    local expected=$1 text=$2 edit=$3 status=0 report
    shift 3
    edit "$edit"
    if git diff --quiet; then
        echo "error: $edit changed nothing" >&2
        exit 1
    fi
    report=$(cargo frame-diff --fail-on-regression --locked "$@" 2>&1) || status=$?
    if [[ $status != "$expected" || ! $report =~ $text ]]; then
        printf '%s\nerror: expected status %s and "%s" after %s, with flags: %s\n' "$report" "$expected" "$text" "$edit" "$*" >&2
        exit 1
    fi
    git checkout --quiet .
}

accuracy "$fixtures/probe" --target "${TARGETS[@]}" --profile dev fat-lto z

# The renamed functions have frames over max-new-frame, so they fail unless they are paired.
enter probe
for target in "${TARGETS[@]}"; do
    gate 1 'probe::saves_floats grew by 4,' 's/black_box(left);/& black_box(\&mut [0u8; 4096]);/' --target "$target"
    gate 0 ' 0 worsened' 's/\bholds\b/keeps/g' --target "$target"
    echo "$target: a 4 KB buffer fails, and a rename passes"
done

# 300 frames, each under every limit on one frame, hold 1,200,000 bytes of buffers.
chain='' && for n in {1..300}; do
    chain+="#[inline(never)] fn link$n() { let mut it = [0u8; 4000]; black_box(\&mut it); link$((n + 1))(); black_box($n); }"
done
gate 1 'over its stack of 1MiB .from the PE header' "s/black_box(left);/& link1(); $chain fn link301() {}/" \
    --target x86_64-pc-windows-msvc
gate 0 'headroom in a stack of 1MiB' 's/\bholds\b/keeps/g' --target wasm32-unknown-unknown

enter typed
# shellcheck source=cross/types.sh
source "$fixtures/../../cross/types.sh"

# Its .cargo/config.toml chooses the target. Only its linker script keeps the handler in the program.
enter firmware
accuracy . --target thumbv7em-none-eabihf --profile release
gate 1 'SysTick[^ ]* grew by 4,' 's/0u8; 32/0u8; 32 + 4096/'
gate 1 'error: .samples. .* it is ..u8; 4128.., and was ..u8; 32.*--> src/main.rs:37' 's/0u8; 32/0u8; 32 + 4096/' --explain
gate 0 ' 0 worsened' 's/\breport\b/print_history/g'
# The vector table gives the handler, and cortex-m-rt's symbols the RAM that the one static leaves.
gate 1 'Reset can use [^;]* over stack-size = 12KiB' 's/0u8; 32/0u8; 32 + 4096/' --max-growth off --stack-size 12KiB
gate 0 'headroom in a stack of 65,532 bytes' 's/0u8; 32/0u8; 24/'
cargo frame-diff save --quiet --locked --output "$scratch/firmware.json"
grep --quiet --fixed-strings '"linker-symbols","statics":[{"name":"firmware::TICKS","bytes":4}]' "$scratch/firmware.json"
echo "firmware: a 4 KB buffer in the interrupt handler fails and is named, and a rename passes"

# With build-std, core is compiled too, from sources outside the repository.
(
    export RUSTC_BOOTSTRAP=1 CARGO_UNSTABLE_BUILD_STD=core CARGO_UNSTABLE_BUILD_STD_FEATURES=compiler-builtins-mem
    gate 1 'Compiling core.*SysTick[^ ]* grew by 4,' 's/0u8; 32/0u8; 32 + 4096/'
    gate 0 'cached baseline.* 0 worsened' 's/\breport\b/print_history/g'
)
echo "build-std: a 4 KB buffer fails, and a rename passes"

# painted_depth TARGET PROFILE FEATURES [FLAG...]: fails unless the depth of `reset` is a bound.
painted_depth() {
    cargo frame-diff depth --quiet --locked --target "$1" --profile "$2" --features "$3" --root reset \
        --max-depth 16KiB --require-bound --fail-on-regression "${@:4}"
}

# holds BOARD TARGET PROFILE FEATURES [FLAG...]: the bound is not below what QEMU measures, and at most 2% above.
holds() {
    local board=$1 target=$2 profile=$3 features=$4 report bound measured
    report=$(painted_depth "${@:2}" --format folded)
    bound=$(awk '{ sum += $NF } END { print sum }' <<<"$report")
    measured=$((16#$(run_cortex_m "$board" "target/$target/${profile/dev/debug}/painted")))
    echo "$target, $profile${features:+, $features}: the bound is $bound bytes, and QEMU measures $measured"
    if ((bound < measured || 100 * bound > 102 * measured)); then
        echo "error: the bound is too far from that" >&2
        exit 1
    fi
}

enter painted
for pair in thumbv6m-none-eabi:microbit thumbv7em-none-eabihf:mps2-an386; do
    for profile in dev release z; do
        for features in "" interrupts; do
            holds "${pair#*:}" "${pair%:*}" "$profile" "$features"
        done
    done
done

# A handler in a vector table in RAM leaves no bound, until a setting names it. The microbit cannot move its table.
for pair in moved-vectors:painted::move_vectors moved-in-reset:reset; do
    features=${pair%%:*} mover=${pair#*:}
    echo "depth.calls = { '$mover' = ['painted::installed_handler'] }" >handlers.toml
    for profile in dev release; do
        if report=$(painted_depth thumbv7em-none-eabihf "$profile" "$features" --format json) ||
            [[ $report != *'"moved-vectors"'* ]]; then
            printf '%s\nerror: the vector table that %s moves in %s is not among the unknowns\n' "$report" "$mover" "$profile" >&2
            exit 1
        fi
        holds mps2-an386 thumbv7em-none-eabihf "$profile" "$features" --config-file handlers.toml
    done
done

# With no settings, an embassy program has a bound. The run takes no exception, so what those would add is left
# out. The rest is never below what QEMU measures, and at most 10% above.
enter embassy
for profile in dev release; do
    if ! report=$(cargo frame-diff depth --quiet --locked --profile "$profile" --root Reset --max-depth 64KiB \
        --require-bound --fail-on-regression --format folded); then
        printf '%s\nerror: embassy, %s: no bound\n' "$report" "$profile" >&2
        exit 1
    fi
    bound=$(awk '!/\(exception frame\)/ { sum += $NF } END { print sum }' <<<"$report")
    measured=$((16#$(run_cortex_m mps2-an386 "target/thumbv7em-none-eabihf/${profile/dev/debug}/embassy")))
    echo "embassy, $profile: the bound is $bound bytes without exceptions, and QEMU measures $measured"
    if ((bound < measured || 100 * bound > 110 * measured)); then
        echo "error: the bound is too far from that" >&2
        exit 1
    fi
done

# The same program in 16 KiB of RAM. What the gate says of an edit is confirmed by the stack that QEMU paints.
sed -i 's/LENGTH = 64K/LENGTH = 16K/' memory.x
sed -i 's/buffer!(900)/buffer!(100)/; s/^    yield_now().await;/    let mut held = [0u8; 64]; black_box(\&mut held);\n&\n    black_box(\&held);/' src/main.rs
git -c user.name=test -c user.email=test@example.invalid commit --quiet --all --message=smaller

# painted EDIT: the bytes of stack that the program uses after the sed script EDIT, or nothing if it crashes.
painted() {
    sed -i "$1" src/main.rs
    cargo build --quiet --locked --release
    mark=$(run_cortex_m mps2-an386 target/thumbv7em-none-eabihf/release/embassy 2>/dev/null) && echo $((16#$mark))
    git checkout --quiet .
}

before=$(painted '')
small='s/0u8; 64/0u8; 264/' large='s/0u8; 64/0u8; 14_000/'
static='s/^static HAS_SAMPLED.*/& static mut LOG: [u8; 14_000] = [0; 14_000];/; s/^    spawner.spawn(sampler.*/& black_box(\&raw mut LOG);/'
method='s/^struct Light.*/& struct Camera; impl Sensor for Camera { fn read(\&self) -> i32 { buffer!(450); 0 } }/; s/^    HAS_SAMPLED.store/    black_box(sample(black_box(\&Camera)));\n&/'
# With 14,000 bytes of statics, less stack is left than the program needs.
((before > 16384 - 14000 && $(painted "$small") < before + 400 && $(painted "$method") > before + 1500))
gate 1 'over its stack of .* the static `embassy::sampler::POOL`, which holds the future of `embassy::sampler`, grew by 13,9' "$large"
gate 1 'error: the static `embassy::LOG` grew by 14,000.*main.rs:'"$(grep -n '^static HAS_SAMPLED' src/main.rs | cut -d: -f1)"'.*help: make it smaller, or free' "$static"
gate 0 'headroom in a stack of' "$small"
gate 1 'got 1,5.. bytes deeper .* `<embassy::Camera as embassy::Sensor>::read` is new' "$method"
echo "embassy: statics that take the stack's RAM fail and are named, and so does a deep method behind a pointer"

enter frameworks
# shellcheck source=cross/frameworks.sh
source "$fixtures/../../cross/frameworks.sh"

enter c_firmware
# shellcheck source=cross/c_firmware.sh
source "$fixtures/../../cross/c_firmware.sh"
