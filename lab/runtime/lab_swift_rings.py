"""Build one-disk Swift rings: lab_swift_rings.py FOLDER HOST STORE:PORT..."""

import sys

from swift.common.ring import RingBuilder

folder, host, *stores = sys.argv[1:]
for store, port in (entry.split(":") for entry in stores):
    builder = RingBuilder(part_power=4, replicas=1, min_part_hours=0)
    builder.add_dev(
        {
            "region": 1,
            "zone": 1,
            "weight": 1,
            "device": "disk",
            "ip": host,
            "port": int(port),
            "replication_ip": host,
            "replication_port": int(port),
        }
    )
    builder.rebalance()
    builder.get_ring().save(f"{folder}/{store}.ring.gz")
