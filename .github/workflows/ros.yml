# The tests on ROS from apt. docs/limits.md says what has been run.
name: ROS
on: [push, pull_request]
permissions:
  contents: read

jobs:
  colcon:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - {distro: humble, constraints: constraints-numpy1.txt}
          - {distro: jazzy, constraints: constraints-numpy1.txt}
          - {distro: lyrical, constraints: constraints-torch.txt}
    container:
      image: ros:${{ matrix.distro }}-ros-base
      options: --shm-size=2g
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/augpod_ros
      - name: Install the ROS dependencies
        run: |
          apt-get update
          apt-get install -y --no-install-recommends python3-venv libegl1 libgl1 libgl1-mesa-dri
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install -y --from-paths src --ignore-src
      - name: Install the Python dependencies
        working-directory: src/augpod_ros/requirements
        run: |
          python3 -m venv --system-site-packages /opt/venv
          /opt/venv/bin/pip install --extra-index-url https://download.pytorch.org/whl/cpu \
            -c constraints-torch.txt -c ${{ matrix.constraints }} \
            -r node.txt -r files.txt -r report.txt -r train.txt -r render.txt -r unreal.txt \
            -r bench.txt -r test.txt
          /opt/venv/bin/pip install --no-deps -r trackeval.txt
      - name: Build and test
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          PATH="/opt/venv/bin:$PATH" colcon test --event-handlers console_direct+
          colcon test-result --verbose
