"""Ask about variants: the lookup and its dashboard."""
