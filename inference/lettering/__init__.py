"""Letters in pictures: finding their ink, matching their style, and drawing them."""
