"""The C target as its users build it: strict compilers, sanitizers, old processors, C++."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from compiler.c_runner import compile_c, library_in
from compiler.models import mixed, numbers
from compiler.runners import exported
from support import ROOT, needs

import fifc

# Rows on the heap with no room to spare, so that the address sanitizer sees any stray read.
MAIN = """
#include <stdio.h>
#include <stdlib.h>
#include "scorer.h"

int main(void) {
    const size_t counts[] = {1, 100, 515, 1100};
    for (int each = 0; each < 4; each++) {
        size_t count = counts[each];
        scorer_row *rows = calloc(count, sizeof *rows);
        double *cells = calloc(count, SCORER_WIDTH * sizeof *cells), *scores = malloc(8 * count);
        for (size_t i = 0; i < count; i++) scorer_encode(&rows[i], cells + i * SCORER_WIDTH);
        for (int path = SCORER_PORTABLE; path <= SCORER_AVX512; path++) {
            scorer_score_batch_on((scorer_path)path, rows, count, scores);
            if (scores[count - 1] != scorer_score(rows)) return 1;
        }
        scorer_score_encoded(cells, count, SCORER_WIDTH, 1, scores);
        if (scores[count - 1] != scorer_score(rows)) return 1;
        scorer_score_encoded(cells, count, 1, (ptrdiff_t)count, scores);
        free(rows), free(cells), free(scores);
    }
    const char *problem = scorer_self_check();
    printf("%s on path %d", problem ? problem : "passed", (int)scorer_best_path());
    return 0;
}
"""
# The same on a thread with the stack that musl gives, less 8 KB for the caller's own frames.
ON_A_SMALL_STACK = f"""
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
{MAIN.replace("int main(", "int calls(")}
static void *run(void *failed) {{
    *(int *)failed = calls();
    return NULL;
}}

int main(void) {{
    pthread_t thread;
    pthread_attr_t small;
    int failed = 1;
    pthread_attr_init(&small);
    pthread_attr_setguardsize(&small, 1 << 20);
    if (pthread_attr_setstacksize(&small, 120 * 1024)) return 2;
    return pthread_create(&thread, &small, run, &failed) || pthread_join(thread, NULL) || failed;
}}
"""


def build_main(folder, scratch, compiler, *flags, main=MAIN):
    (scratch / "main.c").write_text(main)
    sources = scratch / "main.c", folder / "scorer.c"
    compile_c(compiler, *flags, f"-I{folder}", *sources, "-o", scratch / "main", "-lm")
    return scratch / "main"


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(("compiler", "model"), [("gcc", numbers), ("clang", mixed)])
def test_clean_under_the_sanitizers(compiler, model, tmp_path):
    flags = "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    assert "passed" in output(build_main(exported(model(), "c"), tmp_path, compiler, *flags))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="glibc on ARM wants a larger stack")
@pytest.mark.parametrize(
    ("width", "categories", "compiler"), [(60, 0, "gcc"), (30, 3, "clang"), (900, 1, "gcc")]
)
def test_every_call_fits_the_stack_of_a_musl_thread(width, categories, compiler, tmp_path):
    chance = np.random.default_rng(0)
    columns = {f"x{each}": chance.normal(size=600) for each in range(width)}
    columns |= {f"kind{each}": chance.choice(list("abc"), 600) for each in range(categories)}
    derived = tuple(f"sum{each} = x{each} + x{each + 1}" for each in range(9))
    fifc.train(columns, derive=derived, trees=40).export("c", tmp_path / "c")
    main = build_main(tmp_path / "c", tmp_path, compiler, "-O1", "-pthread", main=ON_A_SMALL_STACK)
    assert "passed" in output(main)


def test_each_pass_works_out_the_columns_that_the_masks_before_it_overwrote(tmp_path):
    rows = np.random.default_rng(0).normal(size=(1_200, 150))
    derived = tuple(f"sum{each} = x{each} + x{each + 1}" for each in range(9))
    model = fifc.train(
        {f"x{at}": cells for at, cells in enumerate(rows.T)}, derive=derived, trees=60
    )
    model.export("c", tmp_path / "c")
    passes = re.search(r"kernel_passes\[\] = [^;]*", (tmp_path / "c/scorer_kernel.h").read_text())
    assert passes[0].count("},") > 1
    library, scores = library_in(tmp_path / "c"), np.empty(len(rows))
    expected = model.score({f"x{at}": cells for at, cells in enumerate(rows.T)})
    for path in range(3):
        library.scorer_score_batch_on(path, rows.ctypes, ctypes.c_size_t(len(rows)), scores.ctypes)
        np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-12)


def test_the_smallest_model_builds_without_a_warning(tmp_path):
    fifc.train({"level": np.arange(40.0)}, trees=1, sample_size=2).export("c", tmp_path / "c")
    assert library_in(tmp_path / "c").scorer_self_check() is None


def test_a_compiler_without_gnu_extensions(tmp_path):
    flags = "-O1", "-fgnuc-version=0", "-Wno-literal-range"  # glibc then spells INFINITY 1e10000f
    main = build_main(exported(mixed(), "c"), tmp_path, "clang", *flags)
    assert output(main) == "passed on path 0"


@pytest.mark.skipif(platform.machine() != "x86_64", reason="emulates older x86 processors")
def test_one_binary_runs_on_older_processors(tmp_path):
    needs("qemu-x86_64")
    main = build_main(exported(mixed(), "c"), tmp_path, "clang", "-O2")
    # The third has AVX2, but the operating system cannot save its registers.
    for processor, path in [("Nehalem", 0), ("Haswell", 1), ("Haswell,-xsave", 0)]:
        assert output("qemu-x86_64", "-cpu", processor, main) == f"passed on path {path}"


def test_two_models_link_into_one_cpp_program_and_never_allocate(here):
    needs("g++", "nm")
    for name, model in (("first", mixed()), ("second", numbers())):
        model.export("c", here, name)
        compile_c("gcc", "-c", f"{name}.c")
        assert not re.search("alloc|free", output("nm", "--undefined-only", f"{name}.o"))
        public = output("nm", "--defined-only", "--extern-only", f"{name}.o").split()[2::3]
        assert all(symbol.lstrip("_").startswith(f"{name}_") for symbol in public)
    (here / "both.cpp").write_text(
        '#include "first.h"\n#include "second.h"\n#include <cstdio>\n'
        "int main() { std::puts(FIRST_MODEL_ID); std::puts(SECOND_MODEL_ID);\n"
        "             return first_self_check() || second_self_check(); }\n"
    )
    output("g++", "-Wall", "-Wextra", "-Werror", "both.cpp", "first.o", "second.o", "-o", "both")
    assert output("./both").split() == [
        mixed()._state.origin.model_id,
        numbers()._state.origin.model_id,
    ]


@pytest.mark.parametrize(
    ("file", "pattern", "change"),
    [
        ("scorer.c", r"return (\d+);( +// leaf 7\.)", r"return \1 + 1;\2"),
        ("scorer.c", r"if \((row->n5) < (\S+)\) \{", r"if (\1 <= \2) {"),
        ("scorer.c", r"(\|\| row->n5) > (\S+\)) \{", r"\1 >= \2 {"),
        ("scorer_kernel.h", r"(kernel_weights\[\] = \{\s+)", r"\g<1>1 ^ "),
    ],
    ids=["a leaf", "a split", "a guard", "the kernel"],
)
def test_the_self_check_notices_a_change(file, pattern, change, tmp_path):
    folder = shutil.copytree(exported(numbers(), "c"), tmp_path / "changed")
    text, changes = re.subn(pattern, change, (folder / file).read_text(), count=1)
    assert changes == 1
    (folder / file).write_text(text)
    assert "made-up row" in output(build_main(folder, tmp_path, "gcc"))


def test_the_self_check_passes_as_exported():
    assert library_in(exported(numbers(), "c")).scorer_self_check() is None


def test_it_builds_where_nan_is_a_constant_only_on_request(tmp_path):
    """This header defines NAN as Windows SDK 10.0.26100 does."""
    (tmp_path / "math.h").write_text(
        "#include_next <math.h>\n#ifndef _UCRT_NOISY_NAN\n#undef NAN\n"
        "float from_bits(int);\n#define NAN from_bits(0x7FC00000)\n#endif\n"
    )
    compile_c("gcc", "-fsyntax-only", "-isystem", tmp_path, exported(mixed(), "c") / "scorer.c")


def test_fast_math_is_refused():
    with pytest.raises(AssertionError, match="without -ffast-math"):
        compile_c("gcc", "-ffast-math", "-fsyntax-only", exported(numbers(), "c") / "scorer.c")


@pytest.mark.parametrize("name", ["kernel", "math", "scorer_kernel"])
def test_a_name_that_would_clash_is_refused(name, tmp_path):
    with pytest.raises(fifc.FifcError, match="choose another --name"):
        numbers().export("c", tmp_path, name)


def test_the_example(here):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shown = output("sh", ROOT / "examples" / "deploy_c.sh", env=os.environ | {"PATH": path})
    *_, usual, huge = shown.splitlines()
    assert usual.endswith("normal")
    assert huge.endswith("anomaly")
