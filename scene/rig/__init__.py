"""From a registered head to a character: shape keys, sliders, wrapping and baking."""
