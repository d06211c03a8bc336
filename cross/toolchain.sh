# shellcheck shell=bash
# One Rust toolchain that links for eight targets on x86-64 Debian 12, with nothing installed
# system-wide. Sourcing this file installs it once (1.6 GB), and then plain `cargo build --target`
# works. Needs micromamba, and apt with current package lists.
#
# Windows and macOS programs link the real std against stub system libraries: they can be measured,
# but not run.

CROSS=${XDG_CACHE_HOME:-$HOME/.cache}/frame-diff-cross
RUST_VERSION=1.94.0 # the newest for which conda-forge has std for all five hosted targets
RUSTLIB=$CROSS/env/lib/rustlib
STUBS=$CROSS/stubs
HOSTED=(x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu aarch64-apple-darwin x86_64-pc-windows-msvc wasm32-unknown-unknown)
BARE=(thumbv6m-none-eabi thumbv7em-none-eabihf riscv32imac-unknown-none-elf)
TARGETS=("${HOSTED[@]}" "${BARE[@]}")

export PATH=$CROSS/env/bin:$RUSTLIB/x86_64-unknown-linux-gnu/bin:$PATH
unset CARGO RUSTC

# These only choose a linker and its libraries. None changes the generated code.
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=$STUBS/aarch64-ld
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS=-Clinker-flavor=ld.lld
export CARGO_TARGET_AARCH64_APPLE_DARWIN_RUSTFLAGS="-Clinker=rust-lld -Clink-arg=-undefined -Clink-arg=dynamic_lookup"
export CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS="-Clinker=rust-lld -Clink-arg=/entry:main -Clink-arg=/subsystem:console"
export SDKROOT=$STUBS/MacOSX.sdk LIB=$STUBS

install_rust() {
    [ -x "$CROSS/env/bin/rustc" ] && return
    local packages=(rust rust-src "${HOSTED[@]/#/rust-std-}")
    MAMBA_ROOT_PREFIX=$CROSS/mamba micromamba create --quiet --yes --no-deps --prefix "$CROSS/env" \
        --override-channels --channel conda-forge "${packages[@]/%/=$RUST_VERSION}"
}

# install_core TARGET...: for targets that have no package, builds core and alloc into the sysroot.
install_core() (
    mkdir -p "$CROSS/core/src" && cd "$CROSS/core"
    for target; do
        [ -d "$RUSTLIB/$target/lib" ] && continue
        echo '#![no_std]' >src/lib.rs
        printf '[package]\nname="core-only"\nedition="2021"\n[profile.release]\ndebug=2\n[workspace]\n' >Cargo.toml
        RUSTC_BOOTSTRAP=1 RUSTFLAGS=-Cembed-bitcode=yes cargo build --quiet --release --target "$target" \
            --target-dir target -Zbuild-std=core,alloc -Zbuild-std-features=compiler-builtins-mem
        mkdir -p "$RUSTLIB/$target/lib"
        cp target/"$target"/release/deps/lib{core,alloc,compiler_builtins}-*.rlib "$RUSTLIB/$target/lib"
    done
)

install_aarch64_linker() (
    [ -x "$STUBS/aarch64-ld" ] && return
    mkdir -p "$CROSS/debs" "$STUBS" && cd "$CROSS/debs"
    apt-get download -qq {libc6,libc6-dev,libgcc-s1,libgcc-12-dev}-arm64-cross
    for package in *.deb; do dpkg --extract "$package" "$CROSS/root"; done
    cat >"$STUBS/aarch64-ld" <<END
#!/bin/sh
libc="$CROSS/root/usr/aarch64-linux-gnu/lib" gcc="$CROSS/root/usr/lib/gcc-cross/aarch64-linux-gnu/12"
[ "\$1" = -flavor ] && shift 2
exec rust-lld -flavor gnu --sysroot="$CROSS/root" -dynamic-linker /lib/ld-linux-aarch64.so.1 \\
    -L"\$libc" -L"\$gcc" "\$libc/Scrt1.o" "\$libc/crti.o" "\$gcc/crtbeginS.o" "\$@" "\$gcc/crtendS.o" "\$libc/crtn.o"
END
    chmod +x "$STUBS/aarch64-ld"
)

# Unpacked and not installed, since Debian's package can conflict with a newer qemu-utils.
install_qemu() (
    program=$1 package=$2
    [ -x "$CROSS/qemu/usr/bin/$program" ] && return
    mkdir -p "$CROSS/qemu-debs" && cd "$CROSS/qemu-debs"
    mapfile -t libraries < <(apt-get install --simulate --no-install-recommends "$package" |
        awk '$1 == "Inst" && $2 !~ /^qemu-system-(arm|misc|data)$/ { print $2 }')
    apt-get download -qq "$package" "${libraries[@]}"
    for archive in *.deb; do dpkg --extract "$archive" "$CROSS/qemu"; done
)

# run_qemu PROGRAM PACKAGE ARGUMENT...
run_qemu() {
    install_qemu "$1" "$2" >&2
    LD_LIBRARY_PATH=$CROSS/qemu/usr/lib/x86_64-linux-gnu:$CROSS/qemu/lib/x86_64-linux-gnu \
        timeout "${QEMU_SECONDS:-60}" "$CROSS/qemu/usr/bin/$1" -nodefaults -display none "${@:3}" </dev/null
}

# run_cortex_m BOARD PROGRAM: prints what the program writes by semihosting.
run_cortex_m() {
    run_qemu qemu-system-arm qemu-system-arm -machine "$1" -kernel "$2" \
        -chardev stdio,id=out -semihosting-config enable=on,target=native,chardev=out
}

# run_riscv PROGRAM: prints what the program writes to the serial port of the board `virt`.
run_riscv() {
    run_qemu qemu-system-riscv32 qemu-system-misc -machine virt -bios none -kernel "$1" -serial stdio
}

# import_library NAME: writes NAME.lib, which imports the symbols on standard input from a DLL.
import_library() {
    { printf 'LIBRARY stub.dll\nEXPORTS\n' && sort -u; } >"$1.def"
    rust-lld -flavor link /lib /machine:x64 "/def:$1.def" "/out:$1.lib"
}

install_windows_stubs() (
    [ -f "$STUBS/msvcrt.lib" ] && return
    mkdir -p "$STUBS" && cd "$STUBS"
    for library in ntdll userenv ws2_32 dbghelp; do printf '!<arch>\n' >$library.lib; done
    {
        printf '%s\n' _CxxThrowException __CxxFrameHandler3 memcmp memcpy memmove memset strlen
        llvm-nm --undefined-only "$RUSTLIB"/x86_64-pc-windows-msvc/lib/libstd-*.rlib 2>/dev/null |
            sed -n 's/.* __imp_\([A-Za-z]\)/\1/p'
    } | import_library kernel32
    rustc - --target x86_64-pc-windows-msvc --edition 2021 --crate-type lib --emit obj -o crt.obj <<'END'
#![no_std]
core::arch::global_asm!(r#"
.globl __chkstk, _fltused, _tls_index, _tls_used, "??_7type_info@@6B@"
.text
__chkstk: ret
.data
.balign 8
_tls_used: .zero 40
_fltused: .zero 8
_tls_index: .zero 8
"??_7type_info@@6B@": .zero 8
"#);
END
    rust-lld -flavor link /lib crt.obj /out:msvcrt.lib
)

install_macos_stubs() {
    mkdir -p "$SDKROOT/usr/lib"
    for library in "$SDKROOT"/usr/lib/lib{System,c,m}.tbd; do
        [ -f "$library" ] || cat >"$library" <<'END'
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: /usr/lib/libSystem.B.dylib
exports:
  - targets: [ arm64-macos ]
    symbols: [ dyld_stub_binder, __tlv_bootstrap ]
...
END
    done
}

install_rust
install_core "${BARE[@]}"
install_aarch64_linker
install_windows_stubs
install_macos_stubs
