# Finds the CUDA, CUPTI and NVTX headers.
CUDA_HOME ?= /usr/local/cuda
CUDA_CPPFLAGS = -isystem $(CUDA_HOME)/include
NVCC ?= $(wildcard $(CUDA_HOME)/bin/nvcc)
REAL_CUPTI ?= $(firstword $(wildcard $(CUDA_HOME)/lib64/libcupti.so.*))
