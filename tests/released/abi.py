"""Compares the two shared libraries with the released ones, by libabigail's abidw and abidiff.

What may be added is first cut out of today's description, and abidiff must then find no change at all. Its own
suppression rules would not do: one that allows a new last field also allows a field in the padding.
"""

import os
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from released import BASELINE

LIBRARIES = ("opledger", "opledger_record")
# Only what the public headers declare, with nothing that depends on where or on what it was built.
ABIDW = """abidw --exported-interfaces-only --drop-private-types --drop-undefined-syms --no-corpus-path
    --no-comp-dir-path --short-locs --no-show-locs --no-architecture --no-elf-needed --no-parameter-names
    --type-id-style hash"""


def output_of(*command):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, f"{' '.join(map(str, command))}\n{done.stdout}"
    return done.stdout


def configure(source, *flags):
    """abidw reads types from debugging information, so the build has it. It goes into `source`/build."""
    output_of("cmake", "-S", source, "-B", source / "build", "-DCMAKE_BUILD_TYPE=Debug", *flags)


def build(source, target):
    jobs = str(len(os.sched_getaffinity(0)))
    output_of("cmake", "--build", source / "build", "--parallel", jobs, "--target", target)


def describe(source, library):
    """Builds the library in a configured tree, and gives its interface as XML."""
    build(source, f"{library}_shared")
    return output_of(*ABIDW.split(), "--headers-dir", source / "include/opledger", source / f"build/lib{library}.so")


def _named(description, tag):
    return [each for each in description.iter(tag) if each.get("name", "").startswith("opl_")]


def _cut_new_fields(released, today):
    """A struct that begins with its size may grow, but only past its released size, or `size` could not tell."""
    sizes = {
        struct.get("name"): int(struct.get("size-in-bits"))
        for struct in _named(released, "class-decl")
        if struct.find("data-member[@layout-offset-in-bits='0']/var-decl[@name='size']") is not None
    }
    for struct in _named(today, "class-decl"):
        if size := sizes.get(struct.get("name")):
            for field in struct.findall("data-member"):
                if int(field.get("layout-offset-in-bits")) >= size:
                    struct.remove(field)
                    struct.set("size-in-bits", str(size))


def _cut_new_enumerators(released, today):
    """An enum may gain values above its last released one."""
    highest = {
        enum.get("name"): max(int(each.get("value")) for each in enum.findall("enumerator"))
        for enum in _named(released, "enum-decl")
    }
    for enum in _named(today, "enum-decl"):
        for enumerator in enum.findall("enumerator"):
            if enum.get("name") in highest and int(enumerator.get("value")) > highest[enum.get("name")]:
                enum.remove(enumerator)


def _versions(description):
    return {symbol.get("name"): symbol.get("version") for symbol in description.iter("elf-symbol")}


def _misplaced_functions(released, today):
    """A new function needs a new version node, so that an older library refuses its callers as they start."""
    old, versions = _versions(released), _versions(today)
    taken = {None, *(versions.get(name) for name in old)}
    return [
        f"{name} is new, so the version script in cmake/ must list it under a new version"
        for name, version in versions.items()
        if name not in old and version in taken
    ]


def _cut_new_versions(released, today):
    """A function that had no version may gain one. abidiff allows that too, but then never compares its types."""
    plain = {name for name, version in _versions(released).items() if not version}
    for symbol in today.iter("elf-symbol"):
        if symbol.get("name") in plain and symbol.attrib.pop("is-default-version", "no") == "yes":
            del symbol.attrib["version"]
    for function in today.iter("function-decl"):
        if function.get("elf-symbol-id", "").split("@@")[0] in plain:
            function.set("elf-symbol-id", function.get("elf-symbol-id").split("@@")[0])


def breaks(library, description):
    """How `description` breaks the released interface; empty if it does not."""
    baseline = BASELINE / f"lib{library}.abi"
    released, today = ElementTree.parse(baseline).getroot(), ElementTree.fromstring(description)
    assert _named(today, "class-decl"), "the library has no debugging information, so its types cannot be compared"
    misplaced = _misplaced_functions(released, today)
    for cut_additions in (_cut_new_versions, _cut_new_fields, _cut_new_enumerators):
        cut_additions(released, today)
    with tempfile.TemporaryDirectory() as folder:
        cut = Path(folder, "today.abi")
        cut.write_text(ElementTree.tostring(today, encoding="unicode"))
        # A renamed field is "harmless" to a compiled program, but its source no longer builds.
        command = ["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless", baseline, cut]
        done = subprocess.run(command, capture_output=True, text=True)
    changes = [f"abidiff exits {done.returncode}:\n{done.stdout}{done.stderr}"] if done.returncode else []
    return "\n".join(changes + misplaced)
