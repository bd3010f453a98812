"""Questions about IR that several passes ask. Nothing here changes it."""
