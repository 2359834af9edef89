# The generated augpod_ros.msg may be installed elsewhere. Nothing else belongs here:
# rosidl's own empty file can replace this one.
from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
