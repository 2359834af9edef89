"""Starting a network from another one's weights."""

from augpod_ros.classes import class_key
from augpod_ros.models.network import Network


def adopt_weights(network: Network, source: Network) -> None:
    """Copy every tensor that fits. Rows of per-class layers follow their class's name."""
    own, theirs, layouts = network.state_dict(), source.state_dict(), network.class_rows()
    source_ids = {class_key(name): i for i, name in enumerate(source.architecture.class_names)}
    shared_classes = [
        (index, source_ids[class_key(name)])
        for index, name in enumerate(network.architecture.class_names)
        if class_key(name) in source_ids
    ]
    for name, tensor in own.items():
        donor = theirs.get(name)
        if donor is None or donor.shape[1:] != tensor.shape[1:]:
            continue
        if name in layouts:
            rows, first = layouts[name].per_class, int(layouts[name].background_first)
            tensor[: first * rows] = donor[: first * rows]
            for ours, their in shared_classes:
                tensor.split(rows)[first + ours].copy_(donor.split(rows)[first + their])
        elif donor.shape == tensor.shape:
            tensor.copy_(donor)
