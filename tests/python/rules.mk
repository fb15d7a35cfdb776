# What the Python programs of this folder load, and a program that loads Python.
PYTHON_HOSTS := $(BUILD)/tests/python

.PHONY: python-hosts
python-hosts: $(addprefix $(PYTHON_HOSTS)/,libextension.so embedder)
TEST_PROGRAMS += python-hosts

$(BUILD)/obj/tests/python/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)
$(BUILD)/obj/tests/python/%.o: UM_CFLAGS += -fno-optimize-sibling-calls

$(PYTHON_HOSTS)/libextension.so: $(call objects,tests/python/extension.c) | sim
	@mkdir -p $(@D)
	$(CC) -shared $^ $(UM_LDFLAGS) $(SIM_LDLIBS) -o $@

$(PYTHON_HOSTS)/embedder: $(call objects,tests/python/embedder.c) | sim
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) $(SIM_LDLIBS) -o $@
