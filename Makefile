# make         builds the loadable extension
# make demo    shows a refresh being blocked, then published
# make test    runs the tests
# make check   also checks the format and the layers, and lints what has changed
# make bench   times mvmod beside a hand-written script
# make install, dist, wheel and npm are described in docs/install.md.
# The rules for each area are in make/.

CFLAGS ?= -O2 -g
WARNINGS = -std=c11 -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wno-overlength-strings \
           -Wno-missing-field-initializers $(WERROR)
BUILD ?= build
GENERATED = build/generated

# From the bottom. A file includes only its own layer and earlier ones; see docs/architecture.md.
LAYERS = base rows syntax schema trust bind aggregate policy catalog capture lower maintain check \
         publish refresh watermark tracked modes define schedule report api
SOURCES = $(foreach layer,$(LAYERS),$(sort $(wildcard src/$(layer)/*.c)))
HEADERS = mvmod.h $(wildcard src/*/*.h)
SQL_HEADERS = $(patsubst sql/catalog/%.sql,$(GENERATED)/sql/%.h,$(wildcard sql/catalog/*.sql))
INCLUDES = -I. -Isrc -I$(GENERATED)

VERSION := $(shell sed -n 's/^.define MVMOD_VERSION "\(.*\)"/\1/p' mvmod.h)

# The compiler says which system it builds for, so CC alone selects a cross-build.
MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
ifneq ($(findstring mingw,$(MACHINE))$(findstring windows,$(MACHINE)),)
  SUFFIX = dll
  SHARED = -shared -static-libgcc
else ifneq ($(findstring darwin,$(MACHINE))$(findstring macos,$(MACHINE)),)
  SUFFIX = dylib
  SHARED = -dynamiclib
  # Apple's SQLite cannot load extensions, so Homebrew's comes first if it is there.
  BREW_SQLITE := $(wildcard $(shell brew --prefix sqlite 2>/dev/null))
  override CPPFLAGS += $(BREW_SQLITE:%=-I%/include)
  override LDFLAGS += $(BREW_SQLITE:%=-L%/lib)
  SQLITE3 ?= $(BREW_SQLITE:%=%/bin/)sqlite3
else
  SUFFIX = so
  SHARED = -shared
endif
EXTENSION = mvmod.$(SUFFIX)
COMPILE = $(CC) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -fPIC -fvisibility=hidden

.PHONY: all clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(EXTENSION)

$(EXTENSION): mvmod.c mvmod.h
	$(COMPILE) $(SHARED) $< -o $@ $(LDFLAGS)

mvmod.c $(GENERATED)/mvmod.c: tools/amalgamate.awk $(SOURCES) $(HEADERS) $(SQL_HEADERS)
	@awk -v generated=$(GENERATED) -f $< $(SOURCES) > $@

$(GENERATED)/sql/%.h: sql/catalog/%.sql tools/embed.awk
	@mkdir -p $(@D)
	@awk -f tools/embed.awk $< > $@

clean:
	rm -rf build dist mvmod.so mvmod.dylib mvmod.dll

include $(sort $(wildcard make/*.mk))
