"""What makes the modules of an installed rally-openstack work on our engine."""
