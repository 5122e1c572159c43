.PHONY: plugins

plugins:
	$(MAKE) -C ../plugins/zig
	$(MAKE) -C ../plugins/c
	$(MAKE) -C ../plugins/go
	$(MAKE) -C ../plugins/assemblyscript
