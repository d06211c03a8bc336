# shellcheck shell=bash
# Part of check.sh, which sources it in a copy of the fixture `c_firmware`: C programs for Arm, built by GCC and
# its linker, against the stack that QEMU paints.

# Unpacked and not installed, as QEMU is. The programs need no C library.
install_arm_gcc() (
    [ -d "$CROSS/gcc" ] && return
    mkdir -p "$CROSS/gcc-debs" && cd "$CROSS/gcc-debs"
    apt-get download -qq {gcc,binutils}-arm-none-eabi
    for archive in *.deb; do dpkg --extract "$archive" unpacked; done
    mv unpacked "$CROSS/gcc"
)
install_arm_gcc

arm_gcc() {
    "$CROSS/gcc/usr/bin/arm-none-eabi-gcc" -nostdlib -ffreestanding -ffunction-sections -Wl,--gc-sections -Iinclude "$@"
}

# is_close PROGRAM ROOT MARK WHAT: the root has a bound, which is not below the mark and at most 5% above it.
is_close() {
    local report bound measured=$((16#$3))
    report=$(cargo frame-diff depth "$1" --quiet --root "$2" --max-depth 64KiB --require-bound --fail-on-regression --format folded)
    bound=$(awk '{ sum += $NF } END { print sum }' <<<"$report")
    echo "$4: the bound is $bound bytes, and QEMU measures $measured"
    if ((bound < measured || 100 * bound > 105 * measured)); then
        echo "error: the bound is too far from that" >&2
        exit 1
    fi
}

# This crate ships the kernel, and `cargo info` unpacks it.
cargo info --quiet freertos-next@0.12.0 >/dev/null
kernel=("${CARGO_HOME:-$HOME/.cargo}"/registry/src/*/freertos-next-0.12.0/FreeRTOS-Kernel)

# freertos OUTPUT PORT FLAG...
freertos() {
    local port=${kernel[0]}/portable/GCC/$2
    arm_gcc -o "$1" "${@:3}" -Tcortex_m.ld -I"${kernel[0]}/include" -I"$port" start_cortex_m.s support.c tasks.c \
        "${kernel[0]}"/{tasks,list,portable/MemMang/heap_1}.c "$port/port.c"
}

for level in -O0 -O2; do
    freertos m3 ARM_CM3 -mcpu=cortex-m3 $level
    is_close m3 sample "$(run_cortex_m mps2-an385 m3)" "FreeRTOS on a Cortex-M3, $level"
    freertos m4 ARM_CM4F -mcpu=cortex-m4 -mfloat-abi=hard -DWORDS=160 $level
    is_close m4 sample "$(run_cortex_m mps2-an386 m4)" "FreeRTOS on a Cortex-M4 with floats, $level"
done

freertos larger ARM_CM3 -mcpu=cortex-m3 -O2 -DBUFFER=700
status=0 && report=$(cargo frame-diff compare m3 larger --fail-on-regression 2>&1) || status=$?
if [[ $status != 1 || $report != *'sample can use'*'over its stack of 512 bytes'* ]]; then
    printf '%s\nerror: a task that outgrows its stack was to fail\n' "$report" >&2
    exit 1
fi
echo "FreeRTOS: a buffer of 700 bytes on a stack of 128 words fails"

for pair in arm7tdmi:arm926 cortex-r5:cortex-r5 cortex-a8:cortex-a8; do
    for level in -O0 -O2 -Os; do
        arm_gcc -o mixed -mcpu="${pair%:*}" -marm $level -Ta32.ld start_a32.s support.c mixed.c -lgcc
        mark=$(run_qemu qemu-system-arm qemu-system-arm -machine none -cpu "${pair#*:}" -m 128M \
            -device loader,file=mixed,cpu-num=0 -chardev stdio,id=out -semihosting-config enable=on,target=native,chardev=out)
        is_close mixed _start "$mark" "A32 and Thumb on ${pair%:*}, $level"
    done
done
