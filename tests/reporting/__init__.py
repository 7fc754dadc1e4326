"""A package, so that its fixtures end with it, and with them Playwright's event loop."""
