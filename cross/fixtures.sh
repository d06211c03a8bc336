#!/usr/bin/env bash
# Rebuilds tests/fixtures/targets from the probe's library. Each target's folder gets:
#
#   small.object, small.linked, small.figures   opt-level = "z", which outlines
#   fast.archive, fast.linked, fast.figures     opt-level = 3
set -euo pipefail
cd "$(dirname "$0")/.."
source cross/toolchain.sh

CORE_ONLY=(x86_64-apple-darwin x86_64-pc-windows-gnu riscv64gc-unknown-none-elf)
install_core "${CORE_ONLY[@]}"

fixtures=$PWD/tests/fixtures
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Relative paths keep this machine's folders out of the files.
cd "$scratch"
cp "$fixtures/probe/src/lib.rs" probe.rs

# compile TARGET OPT_LEVEL: writes probe.o, and prints the compiler's figure for each symbol.
compile() {
    local debug=none folder
    # Without debug info, a PDB names only public functions.
    [[ $1 = *-msvc ]] && debug=line-tables-only
    rustc probe.rs --edition 2021 --crate-type lib --emit obj -o probe.o --target "$1" -Copt-level="$2" \
        -Cdebuginfo=$debug -Ccodegen-units=1 -Cremark=prologepilog 2>&1 |
        sed -n "s/.* \([0-9]*\) stack bytes in function '\(.*\)'/\2 \1/p" | sort
    # CodeView records the compiler's path and its folder, and no flag remaps both.
    for folder in "$CROSS" "$scratch"; do LC_ALL=C sed -i "s|$folder|${folder//?/_}|g" probe.o; done
}

# link TARGET NAME: turns probe.o into NAME.linked. What the probe does not define becomes an import.
link() {
    case $1 in
        *-linux-*) rust-lld -flavor gnu -shared -z max-page-size=16 probe.o -o "$2.linked" ;;
        *-none-*)
            llvm-nm --extern-only --defined-only --just-symbol-name probe.o | sed 's/^/--undefined=/' >roots
            rust-lld -flavor gnu --nmagic --gc-sections --strip-debug --discard-locals --entry run @roots \
                probe.o "$RUSTLIB/$1"/lib/libcompiler_builtins-*.rlib -o "$2.linked"
            ;;
        *-darwin)
            local arch=${1%%-*}
            rust-lld -flavor darwin -dylib -arch "${arch/aarch64/arm64}" -platform_version macos 11.0 11.0 \
                -no_data_const -undefined dynamic_lookup probe.o -o "$2.linked"
            ;;
        *-windows-*)
            llvm-nm --undefined-only --just-symbol-name probe.o | import_library imports
            local names=(/debug:symtab -lldmingw)
            [[ $1 = *-msvc ]] && names=("/debug:full,symtab" "/pdb:$2.pdb" "/pdbaltpath:$2.pdb" /pdbsourcepath:/probe)
            rust-lld -flavor link /brepro /entry:run /subsystem:console /nodefaultlib /opt:noref,noicf \
                "${names[@]}" probe.o imports.lib "/out:$2.linked"
            llvm-objcopy --strip-debug probe.o
            ;;
        wasm32-*) rust-lld -flavor wasm --no-entry --no-gc-sections --no-demangle --allow-undefined --export run probe.o -o "$2.linked" ;;
    esac
}

# universal FILE...: joins Mach-O files, as `lipo -create` does.
universal() {
    local file cpu subtype offset=4096
    word() { printf '%b' "$(printf '%08x' "$1" | sed 's/../\\x&/g')"; }
    {
        word 0xcafebabe && word $#
        for file; do
            read -r cpu subtype < <(od -An -tu4 -j4 -N8 "$file")
            for field in "$cpu" "$subtype" $offset "$(wc -c <"$file")" 12; do word "$field"; done
            offset=$(((offset + $(wc -c <"$file") + 4095) / 4096 * 4096))
        done
    } >universal
    for file; do truncate --size %4096 universal && cat "$file" >>universal; done
}

rm -rf "$fixtures/targets"
for target in "${TARGETS[@]}" "${CORE_ONLY[@]}"; do
    folder=$fixtures/targets/$target
    mkdir -p "$folder"

    compile "$target" z >small.figures
    link "$target" small
    mv probe.o small.object

    compile "$target" 3 >fast.figures
    link "$target" fast
    llvm-ar rcD fast.archive probe.o

    chmod -x ./*.linked
    mv small.* fast.* "$folder"
done

universal "$fixtures"/targets/{x86_64,aarch64}-apple-darwin/small.linked
mv universal "$fixtures/targets"
