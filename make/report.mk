# The status page's markup and style are embedded along with its queries.
$(GENERATED)/sql/report.h: sql/catalog/report.sql $(wildcard sql/report/*) tools/embed.awk
	@mkdir -p $(@D)
	@awk -f tools/embed.awk $(filter sql/%,$^) > $@

# Opens mv_report() and mv_graph() in a browser, and leaves pages and screenshots in build/report/.
# It needs Node.js, and Chromium on PATH or named by CHROMIUM.
.PHONY: test-report

test-report: mvmod.so build/report/node_modules
	@SQLITE3=$(SQLITE3) NODE_PATH=build/report/node_modules node tests/report/check.js

build/report/node_modules:
	npm install --prefix $(@D) --no-save --no-audit --no-fund playwright-core@1.66.1 mermaid@11.17.2
