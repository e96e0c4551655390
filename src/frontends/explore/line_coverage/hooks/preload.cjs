// Runs before the app. Node writes its coverage at an exit, and not when a signal ends it.
"use strict";

process.on("SIGTERM", () => process.exit(143));
