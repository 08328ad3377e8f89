"""Looking after a lake: releases, takedowns and garbage collection."""
