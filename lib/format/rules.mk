FORMAT_OBJECTS := $(call objects,$(wildcard lib/format/*.c))
$(FORMAT_OBJECTS): UM_CFLAGS += -fvisibility=hidden
