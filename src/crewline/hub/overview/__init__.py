"""Views across the whole hub, and the operator's controls. No part of the hub depends on them."""
