# Each target makes the virtual environment that it needs. They need only Python 3.11 or
# newer, make and a C compiler.
PYTHON ?= python3
CYTHON := $(shell find fastcommittee/_core -name '*.pyx' -o -name '*.pxd')
SOURCES := pyproject.toml setup.py $(CYTHON) $(shell find csrc -type f)
PACKAGE := .venv/with-runtime .venv/built
TEST_WORKERS ?= auto
# The idle threads of scikit-learn would otherwise spin, and slow the other test processes.
PYTEST = OMP_WAIT_POLICY=passive .venv/bin/python -m pytest -n $(TEST_WORKERS) --dist worksteal

.PHONY: demo test test-second-isa drop-in lint sanitize bench bench-avx2 accuracy \
        experiments docs wheel portability clean check-tools

demo: $(PACKAGE) .venv/with-demo
	.venv/bin/python -m examples.demo

test: $(PACKAGE) .venv/with-test
	$(PYTEST)

# Numbers round differently on each instruction set, and no test or page may depend on one.
# The kernel tests are left out, since they go through every set by themselves.
SECOND_ISA = from fastcommittee import kernels; print(kernels.available_isas()[:2][-1])
test-second-isa: $(PACKAGE) .venv/with-test
	FASTCOMMITTEE_ISA=$$(.venv/bin/python -c "$(SECOND_ISA)") $(PYTEST) -m "not kernels"

# scikit-learn's own tests of its MLP, bagging and AdaBoost, on our classes.
drop-in: $(PACKAGE) .venv/with-test
	.venv/bin/python -m tests.drop_in

lint: $(PACKAGE) .venv/with-lint .venv/with-test
	.venv/bin/ruff check
	.venv/bin/ruff format --check
	PATH="$(CURDIR)/.venv/bin:$$PATH" cython-lint $(CYTHON)
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy
	.venv/bin/python -m mypy.stubtest --mypy-config-file pyproject.toml \
	    --allowlist .ci/stubtest-allowlist fastcommittee._core

# The kernel tests on a copy built with AddressSanitizer and UBSan. Needs Linux and GCC.
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# It sees what NumPy and calloc allocate, so the Cython takes no memory from Python's pools.
# Forced inlining would multiply the checks to compile.
SANITIZED_KERNELS := -O1 -g1 -Dalways_inline=unused
sanitize: $(PACKAGE) .venv/with-test
	CFLAGS="$(SANITIZE) -O0" LDFLAGS="$(SANITIZE)" FASTCOMMITTEE_CFLAGS="$(SANITIZED_KERNELS)" \
	    .venv/bin/python setup.py -q build --build-base build/sanitized \
	    --build-lib build/sanitized/lib --parallel 2
	cd build/sanitized/lib && ASAN_OPTIONS=detect_leaks=0:malloc_context_size=0 \
	    LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	    $(CURDIR)/.venv/bin/python -m pytest -q -n auto --dist worksteal -m kernels \
	    $$(grep -l mark.kernels $(CURDIR)/tests/*/test_*.py)

bench: $(PACKAGE) .venv/with-bench
	.venv/bin/python -m pytest bench -q -rs --benchmark-quiet
	.venv/bin/python -m bench.speed.scaling
	.venv/bin/python -m bench.speed.boosting_scale
	.venv/bin/python -m bench.speed.committee_scale
	.venv/bin/python -m bench.speed.committee_costs
	.venv/bin/python -m bench.speed.lookup

# As on a CPU without AVX-512, as far as the peers can be told. It is for x86-64.
bench-avx2:
	FASTCOMMITTEE_ISA=avx2 XLA_FLAGS=--xla_cpu_max_isa=AVX2 OPENBLAS_CORETYPE=Haswell \
	    ATEN_CPU_CAPABILITY=avx2 ONEDNN_MAX_CPU_ISA=AVX2 MKL_ENABLE_INSTRUCTIONS=AVX2 \
	    $(MAKE) bench

accuracy: $(PACKAGE) .venv/with-bench
	.venv/bin/python -m bench.accuracy
	.venv/bin/python -m bench.accuracy.losses

experiments: $(PACKAGE) .venv/with-test
	.venv/bin/python -m bench.experiments

docs: $(PACKAGE) .venv/with-docs .venv/with-plot
	.venv/bin/python -m mkdocs build --strict

wheel: $(PACKAGE) .venv/with-release
	.ci/wheel

portability: wheel
	.ci/portability

clean:
	rm -rf .venv build dist *.egg-info
	find fastcommittee -name '*.so' -delete

# Installs the requirements that pyproject.toml lists under the given keys.
install = .venv/bin/python -c "import tomllib; \
    print(*tomllib.load(open('pyproject.toml', 'rb'))$(1), sep='\n')" > $@.txt && \
    .venv/bin/python -m pip install --quiet $(PIP_FLAGS) --requirement $@.txt && touch $@

# What .ci/run needs, one after another even under -j: two pips must not share a folder.
check-tools: .venv/with-compiler
	$(MAKE) --jobs=1 $(addprefix .venv/with-,runtime test lint docs plot)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/with-compiler: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing the build tools"; $(call install,['build-system']['requires'])

.venv/with-runtime: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing the dependencies"; $(call install,['project']['dependencies'])

.venv/with-%: pyproject.toml | .venv/pyvenv.cfg
	@echo "Installing the $* extra"; $(call install,['project']['optional-dependencies']['$*'])

# Built in place, so that a change recompiles only the modules that it touches.
.venv/built: .venv/with-compiler $(SOURCES)
	.venv/bin/python setup.py -q build_ext --inplace --parallel 2
	touch $@
