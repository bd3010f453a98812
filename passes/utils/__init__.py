"""Ways of building and changing IR that passes of several stages share."""
