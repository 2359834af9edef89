#!/bin/sh
# Prints where ROS comes from (the sourced release, `wheels` or `none`), then the Python to use.
# Usage: choose_python.sh [PYTHON...]; by default, it looks at each that the machine has.
checkout=$(cd "${0%/*}/.." && pwd)
if [ $# = 0 ]; then
  read -r preferred <"$checkout/.python-version"
  set -- "python$preferred" python3 python3.13 python3.12 python3.11 python3.10 /usr/bin/python3
fi

# choose ROS CHECK PYTHON...: ends the script with the first Python in which CHECK holds.
choose() {
  ros=$1
  program="import ensurepip, os, platform, sys, sysconfig
assert sys.version_info >= (3, 10) and $2
print(sys.executable)"
  shift 2
  for python; do
    # In the checkout, a version manager obeys .python-version even if it lacks that version.
    for folder in "$PWD" /; do
      if found=$(cd "$folder" && "$python" -c "$program" 2>/dev/null); then
        echo "$ros $found"
        exit
      fi
    done
  done
}

if [ -n "$ROS_DISTRO" ]; then
  choose "$ROS_DISTRO" "__import__('rclpy.node')" "$@"
  echo "ROS $ROS_DISTRO is sourced, but none of these has both its rclpy and venv: $*" >&2
else
  choose wheels "(sys.platform, platform.machine()) == ('linux', 'x86_64') \
    and sys.version_info < (3, 15) \
    and os.path.exists(sysconfig.get_path('include') + '/Python.h')" "$@"
  choose none True "$@"
  echo "None of these is Python 3.10 or later with venv: $*" >&2
fi
exit 1
