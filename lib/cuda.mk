# Finds CUDA. Each variable is empty where its part is missing.
cuda_found = $(patsubst $(1)=%,%,$(filter $(1)=%,$(2)))
cuda_flags = $(addprefix -isystem ,$(call cuda_found,include,$(1)))
TOOLKIT := $(shell CUDA_HOME='$(CUDA_HOME)' lib/package/find-cuda.sh)
PRIVATE_TOOLKIT := $(shell lib/package/find-cuda.sh .deps/cuda)

override CUDA_HOME := $(or $(call cuda_found,home,$(TOOLKIT)),$(CUDA_HOME))
NVCC ?= $(firstword $(call cuda_found,nvcc,$(TOOLKIT) $(PRIVATE_TOOLKIT)))
REAL_CUPTI ?= $(call cuda_found,cupti,$(TOOLKIT))
REAL_CUPTI_CPPFLAGS := $(call cuda_flags,$(TOOLKIT))

# The simulated GPU needs the CUDA 13 headers, which `make deps` puts beside a CUDA 12 toolkit. The
# collector serves both releases whichever it is compiled with.
CUDA_HEADERS := $(if $(filter version=12%,$(TOOLKIT)),$(or $(PRIVATE_TOOLKIT),$(TOOLKIT)),$(TOOLKIT))
CUDA_VERSION := $(call cuda_found,version,$(CUDA_HEADERS))
CUDA_CPPFLAGS := $(call cuda_flags,$(CUDA_HEADERS))
