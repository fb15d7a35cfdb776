NUMA_KERNEL ?= .deps/numa/vmlinuz

.PHONY: test-numa
test-numa: all sim $(BUILD)/tests/numa/init $(BUILD)/tests/numa/mover $(BUILD)/tests/node/restricted \
		$(BUILD)/sim/bin/remote_resident $(NUMA_KERNEL)
	BUILD=$(BUILD) NUMA_KERNEL=$(NUMA_KERNEL) PYTHONPATH=tests/e2e $(PYTHON) -m pytest -q -rs tests/numa $(PYTEST_ARGS)

$(BUILD)/obj/tests/numa/%.o: UM_CPPFLAGS += $(CUDA_CPPFLAGS)

$(BUILD)/tests/numa/init: $(BUILD)/obj/tests/numa/init.o
	@mkdir -p $(@D)
	$(CC) $^ -o $@

$(BUILD)/tests/numa/mover: $(BUILD)/obj/tests/numa/mover.o $(NODE_HOST_OBJECTS) | sim
	@mkdir -p $(@D)
	$(CC) $^ $(UM_LDFLAGS) $(SIM_LDLIBS) -o $@

# Debian's cloud kernel, unpacked and not installed.
.deps/numa/vmlinuz:
	@mkdir -p $(@D)
	cd $(@D) && rm -f *.deb && \
		apt-get download $$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ {print $$2; exit}') && \
		dpkg-deb --fsys-tarfile *.deb | tar -xO --wildcards './boot/vmlinuz-*' > $(@F) && rm *.deb
