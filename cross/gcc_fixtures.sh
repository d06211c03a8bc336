#!/usr/bin/env bash
# Rebuilds the fixtures that GCC and its linker make. Needs Debian's gcc-xtensa-lx106 and gcc-arm-none-eabi.
set -euo pipefail
cd "$(dirname "$0")/../tests/fixtures/xtensa"
xtensa-lx106-elf-gcc -O2 -mlongcalls -ffunction-sections -fstack-usage -c app.c -o app.object
xtensa-lx106-elf-ld --nmagic app.object -o app.linked

cd ../c_firmware
arm-none-eabi-gcc -O2 -mcpu=cortex-r5 -nostdlib -ffreestanding -Iinclude -Wl,--nmagic -Ta32.ld \
    start_a32.s support.c mixed.c -o mixed.linked
chmod -x mixed.linked ../xtensa/app.linked
