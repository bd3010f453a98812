int two(void) { return absent; }
