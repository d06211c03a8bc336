# shellcheck shell=bash
# Part of check.sh, which sources it in a copy of the fixture `frameworks`: programs on RTIC, embassy and
# riscv-rt, each with defmt, against the stack that QEMU paints while they nest their interrupts at the worst.

cortex_m=thumbv7em-none-eabihf riscv=riscv32imac-unknown-none-elf

# mark PACKAGE TARGET PROFILE: the bytes of stack that the program uses, or nothing if it crashes.
mark() {
    local program=target/$2/${3/dev/debug}/$1 digits
    cargo build --quiet --locked --package "$1" --target "$2" --profile "$3"
    if [[ $2 = riscv* ]]; then digits=$(run_riscv "$program"); else digits=$(run_cortex_m mps2-an386 "$program" 2>/dev/null); fi &&
        echo $((16#$digits))
}

# nests PACKAGE TARGET PROFILE: with no settings there is a bound. Without panics it is never below the mark,
# and at most 10% above it, with the faults that the run did not take.
nests() {
    local report bound measured root=Reset build=(--quiet --locked --package "$1" --target "$2" --profile "$3")
    if ! report=$(cargo frame-diff depth "${build[@]}" --require-bound --fail-on-regression); then
        printf '%s\nerror: %s has no bound\n' "$report" "$*" >&2
        exit 1
    fi
    [[ $2 = riscv* ]] && root=_start
    report=$(cargo frame-diff depth "${build[@]}" --root "$root" --without-panics --format folded)
    bound=$(awk '{ sum += $NF } END { print sum }' <<<"$report")
    measured=$(mark "$@")
    echo "$*: the bound is $bound bytes, and QEMU measures $measured"
    if ((bound < measured || 100 * bound > 110 * measured)); then
        echo "error: the bound is too far from that" >&2
        exit 1
    fi
}

# says PATTERN ARGUMENT...: the command's output matches.
says() {
    local report
    report=$(cargo frame-diff "${@:2}" --quiet --locked 2>&1 | tr -d '\n') || true
    if [[ ! $report =~ $1 ]]; then
        printf '%s\nerror: expected "%s" from: %s\n' "$report" "$1" "${*:2}" >&2
        exit 1
    fi
}

for profile in dev release; do
    nests levels $cortex_m $profile
    nests executors $cortex_m $profile
    nests trap $riscv $profile
    for task in button receive transmit alarm logger; do
        says "task +[0-9,]+ +[0-9,]+ +levels::app::$task " depth --package levels --profile $profile --root "levels::app::$task"
    done
done

# RTIC turns interrupts on while the frame of `init` itself is still on the stack.
edit 's/^        calibrate();/& buffer!(6000); raise(Interrupt::GPIOA as u32);/'
nests levels $cortex_m release
git checkout --quiet .

# A priority that is only known at run time keeps the worst case.
edit 's/UART1, 0x80/UART1, core::ptr::read_volatile(0x2000_F000 as *const u8) \& 0x40/'
nests executors $cortex_m release
says 'no priority is known for 1 handler' depth --package executors
git checkout --quiet .

before=$(mark levels $cortex_m release)
deeper='s/binds = UART1, priority = 2/binds = UART1, priority = 3/; s/binds = GPIOB, priority = 3/binds = GPIOB, priority = 4/'
edit "$deeper"
(($(mark levels $cortex_m release) > before + 3600))
git checkout --quiet .
gate 1 'got 3,[0-9]+ bytes deeper.*`levels::app::transmit` went from priority 0xC0 to priority 0xA0' "$deeper" --package levels
gate 0 'the RAM of levels' 's/\btransmit\b/send/g; s/\blogger\b/journal/g' --package levels
gate 1 'which holds the future of `levels::app::logger`, grew by 55,' 's/0u8; 200/0u8; 56_000/' --package levels
gate 0 'futures [0-9,]+ ' 's/\bcontrol\b/steer/g; s/\breport\b/announce/g' --package executors
echo "RTIC and embassy: a new priority and a large future fail and are named, and renames pass"

# The compiler's own figure for the future is the 200 bytes that it holds, and a few more.
says '"name":"executors::report","artifact":"executors","bytes":2[0-2][0-9]' show --package executors --format json
says 'executors::report has a future of 2[0-2][0-9] bytes, over max-future = 128' depth --package executors --max-future 128

fits='s/0u8; 400/0u8; 800/' full='s/0u8; 400/0u8; 960/'
edit "$fits" && mark arena $cortex_m release >/dev/null && git checkout --quiet .
edit "$full"
if QEMU_SECONDS=2 mark arena $cortex_m release; then
    echo "error: the program was to crash with its arena full" >&2
    exit 1
fi
git checkout --quiet .
gate 0 'futures 2,0' "$fits" --package arena
gate 1 'in an arena of 2,048; the largest is `arena::listen`' "$full" --package arena
echo "embassy 0.7: tasks that outgrow the arena fail, and crash under QEMU"

printf '\n[package.metadata.frame-diff]\nstack-size = "%s"\n' 1KiB >>levels/Cargo.toml
printf '\n[package.metadata.frame-diff]\nstack-size = "%s"\n' 32KiB >>executors/Cargo.toml
says 'over stack-size = 1KiB .in levels.*Reset +in executors · leaves [0-9,]+ bytes of headroom in a stack of 32KiB' \
    depth --package levels --package executors --top 30
git checkout --quiet .
echo "workspace: each member is held to its own stack"
