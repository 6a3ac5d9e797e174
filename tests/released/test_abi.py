"""The shared libraries keep the released interface; and the guard that says so notices each way to break it.

The tests edit a copy of the sources and rebuild it.
"""

import re
import shutil

import pytest

from released import ROOT, abi

LIBRARY_OF = {"opledger.h": "opledger", "record.h": "opledger_record"}


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for folder in ("cmake", "include", "src", "web"):
        shutil.copytree(ROOT / folder, copy / folder)
    shutil.copy(ROOT / "CMakeLists.txt", copy)
    # The sources' own static assertions would stop most edits before the guard saw them.
    (copy / "unchecked.h").write_text("#define _Static_assert(...)\n")
    abi.configure(copy, f"-DCMAKE_C_FLAGS=-include {copy}/unchecked.h")
    return copy


@pytest.fixture
def edit(source):
    """Replaces a pattern in the files of the copy that match a glob, until the test ends."""
    originals = {}

    def replace(glob, pattern, replacement):
        changed = False
        for path in source.glob(glob):
            text = path.read_text()
            if re.search(pattern, text):
                originals.setdefault(path, text)
                path.write_text(re.sub(pattern, replacement, text))
                changed = True
        assert changed, f"{glob} has no {pattern}"

    yield replace
    for path, text in originals.items():
        path.write_text(text)


def breaks(source, library):
    return abi.breaks(library, abi.describe(source, library))


def add_function(edit):
    function = '__attribute__((visibility("default"))) int opl_novelty(void) { return 0; }\n'
    edit("src/base/vec.c", r"\Z", function)


@pytest.mark.parametrize("library", abi.LIBRARIES)
def test_the_released_interface_is_kept(source, library):
    found = breaks(source, library)
    assert not found, found


def test_additions_pass(source, edit):
    add_function(edit)
    edit("cmake/opledger.map", r"\Z", "OPLEDGER_99 { global: opl_novelty; };\n")
    edit("include/opledger/*.h", r"(?=\} (opl_query|opl_step_change|opl_timer);)", "int64_t novelty;\n")
    edit("include/opledger/*.h", r",?\s*\} (opl_type|opl_work_kind);", r", OPL_NEW_\1 } \1;")
    assert [breaks(source, library) for library in abi.LIBRARIES] == ["", ""]


def test_a_new_function_needs_a_new_version(source, edit):
    add_function(edit)
    edit("cmake/opledger.map", "opl_ask;", "opl_ask; opl_novelty;")
    assert "opl_novelty is new" in breaks(source, "opledger")


@pytest.mark.parametrize(("library", "function"), [("opledger", "opl_table_real"), ("opledger_record", "opl_profile")])
def test_a_function_that_is_taken_away_fails(source, edit, library, function):
    edit("include/opledger/*.h", rf"OPL_\w*API (?=\w+ {function}\()", "")
    found = breaks(source, library)
    assert "1 Removed function" in found and function in found


@pytest.mark.parametrize(
    ("header", "pattern", "replacement", "named"),
    [
        pytest.param("opledger.h", "int has_interval;", r"\g<0> int extra;", "opl_step_change", id="padding-change"),
        pytest.param("record.h", "int on_host_clock;", r"\g<0> int extra;", "opl_timer", id="padding-timer"),
        pytest.param("record.h", r"(?=\} opl_count;)", "int64_t extra;", "opl_count", id="no-size-count"),
        pytest.param("record.h", r"(?=\} opl_device_times;)", "int64_t extra;", "opl_device_times", id="no-size-times"),
        pytest.param("record.h", "uint32_t stream;", r"int64_t extra; \g<0>", "opl_work", id="in-the-middle"),
        pytest.param("record.h", r"uint64_t (bytes;\s*void .*;)", r"double \1 long extra;", "opl_work", id="retyped"),
        pytest.param("record.h", r"\{ OPL_KERNEL,", r"\g<0> OPL_EXTRA,", "opl_work_kind", id="renumbered"),
    ],
)
def test_a_changed_type_fails(source, edit, header, pattern, replacement, named):
    edit(f"include/opledger/{header}", pattern, replacement)
    assert re.search(rf"'(struct|enum) {named}'", breaks(source, LIBRARY_OF[header]))


def test_a_renamed_field_fails(source, edit):
    for glob in ("include/opledger/*.h", "src/record/**/*.[ch]"):
        edit(glob, r"\bwarm_up_runs\b", "warm_ups")
    assert "warm_up_runs" in breaks(source, "opledger_record")


def test_a_changed_parameter_fails(source, edit):
    for glob in ("include/opledger/*.h", "src/record/**/*.c"):
        edit(glob, r"(?<=opl_set_count\(const char \*name, )int64_t", "int32_t")
    assert "opl_set_count" in breaks(source, "opledger_record")
