# The cmocka programs link the files of src/ one by one, so that they can call into any layer.
# The SQL scripts load the extension built from mvmod.c, as users do.

SQLITE3 ?= sqlite3
SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all
TEST_CFLAGS ?= -O1 -g
TEST_COMPILE = $(CC) $(WARNINGS) $(CPPFLAGS) $(TEST_CFLAGS) -DSQLITE_CORE -DMVMOD_DEBUG $(INCLUDES) -Itests -MMD -MP
TEST_LIBS = $(LDFLAGS) -lsqlite3 -lcmocka -lm -pthread

OBJECTS = $(SOURCES:%.c=$(BUILD)/%.o)
SUPPORT_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/support/*.c))
TEST_SOURCES = $(wildcard tests/*/test_*.c)
TESTS = $(sort $(basename $(notdir $(TEST_SOURCES))))

# A program is known by its name alone, whichever folder holds it.
vpath test_%.c $(sort $(dir $(TEST_SOURCES)))

.PHONY: test test-c test-sql test-sanitized

test:
	@sh tools/install-missing.sh
	@$(MAKE) --no-print-directory test-c test-sql

test-c: $(TESTS:%=run-%)

# One program: make run-test_gate
run-%: $(BUILD)/tests/%
	@$<

# The scripts in tests/sql/data/ run only if MVMOD_DATA names the folder with the real data.
test-sql: $(EXTENSION)
	@$(if $(MVMOD_DATA),mkdir -p build && ln -sfn '$(abspath $(MVMOD_DATA))' build/data)
	@SQLITE3=$(SQLITE3) sh tests/run-scripts.sh tests/sql/*.sql $(if $(MVMOD_DATA),tests/sql/data/*.sql)

test-sanitized:
	@$(MAKE) --no-print-directory BUILD=build/sanitized TEST_CFLAGS='$(TEST_CFLAGS) $(SANITIZERS)' test-c

$(BUILD)/%.o: %.c | $(SQL_HEADERS)
	@mkdir -p $(@D)
	@$(TEST_COMPILE) -c $< -o $@

$(BUILD)/tests/test_%.o: test_%.c | $(SQL_HEADERS)
	@mkdir -p $(@D)
	@$(TEST_COMPILE) -c $< -o $@

$(BUILD)/internals.a: $(OBJECTS) $(SUPPORT_OBJECTS)
	@rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/tests/%: $(BUILD)/tests/%.o $(BUILD)/internals.a
	@$(CC) $(TEST_CFLAGS) $^ -o $@ $(TEST_LIBS)

-include $(wildcard $(BUILD)/src/*/*.d $(BUILD)/tests/*.d $(BUILD)/tests/*/*.d)
