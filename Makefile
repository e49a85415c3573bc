PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)

FOUND_GPU := $(shell if nvidia-smi -L 2>/dev/null | grep -q '^GPU'; then echo cuda; \
	elif [ -e /dev/kfd ]; then echo rocm; else echo cpu; fi)
# An earlier `make setup GPU=...` stands: a login node sets up for GPUs that it does not have.
SET_UP_GPU := $(patsubst .venv/gpu-%,%,$(wildcard .venv/gpu-cuda .venv/gpu-rocm))
GPU ?= $(or $(firstword $(SET_UP_GPU)),$(FOUND_GPU))
ifeq ($(filter $(GPU),cuda rocm cpu),)
$(error GPU=$(GPU) is none of cuda, rocm and cpu)
endif

.PHONY: all setup pytorch lint check test

all: setup
	@if [ $(FOUND_GPU) = cpu ] && sbatch --version >/dev/null 2>&1; then \
		echo "Set up, and stopped: this host has Slurm and no GPU, so it looks like a login node."; \
		echo "To measure the cluster, describe its systems in config.yaml, run 'source $(BIN)/activate',"; \
		echo "then 'snakemake --profile profiles/slurm all'. To measure this host: 'snakemake --cores 8 all'."; \
	elif [ $(GPU) = rocm ] && ! grep -Eq '^engine:|^[^#]*container:' config.yaml; then \
		echo "Using engine=jax: TensorFlow for ROCm comes in AMD's images (see docs/containers.md)."; \
		snakemake --cores 8 all --config engine=jax; \
	else \
		snakemake --cores 8 all; \
	fi

setup: .venv/gpu-$(GPU)
	@test $(GPU) != cuda || $(MAKE) --silent .venv/pytorch/installed || \
		echo "PyTorch could not be installed, so the default study will leave out llm (see docs/llm.md)."

.venv/gpu-$(GPU): pyproject.toml envs/constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or newer is needed: make PYTHON=...")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint envs/constraints.txt --editable '.[$(GPU),dev]'
	@rm -f .venv/gpu-* && touch $@

# An environment of its own, since its CUDA libraries would overwrite TensorFlow's and JAX's.
# For AMD, or for another CUDA, TORCH_INDEX is the address that PyTorch's installation guide gives.
pytorch .venv/pytorch/installed: envs/pytorch.txt | .venv/gpu-$(GPU)
	@test $(GPU) != rocm -o -n '$(TORCH_INDEX)' || { echo "AMD's PyTorch comes from an index of its own. \
	Run 'make pytorch TORCH_INDEX=ADDRESS', with the address from PyTorch's installation guide."; exit 1; }
	@echo "Installing PyTorch in .venv/pytorch."
	$(BIN)/python -m venv --clear .venv/pytorch
	.venv/pytorch/bin/python -m pip install --quiet \
		$(if $(TORCH_INDEX),--index-url '$(TORCH_INDEX)' torch numpy,--requirement envs/pytorch.txt)
	@touch .venv/pytorch/installed

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Starts no framework, container or cluster.
check: lint
	$(BIN)/pytest -m 'not slow and not alone' --numprocesses 2 --dist loadfile

# One process more than CI has cores, since the cluster tests mostly wait.
test: lint
	$(BIN)/pytest -m alone
	$(BIN)/pytest -m 'not alone' --numprocesses 3 --dist loadfile
