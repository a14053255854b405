"""The APIs of other moderation services, for sites that already call them."""
