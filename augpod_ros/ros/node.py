"""The detector's lifecycle node."""

import gc
import logging
from collections.abc import Callable
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from vision_msgs.msg import LabelInfo

from augpod_ros.common.importing import explained_imports
from augpod_ros.common.terminal import printable
from augpod_ros.detector import Detector
from augpod_ros.errors import InputError
from augpod_ros.parameter_files import NODE_NAME
from augpod_ros.ros.camera import CameraStream
from augpod_ros.ros.context import CameraContext
from augpod_ros.ros.diagnostics import detector_status, engine_of
from augpod_ros.ros.inference import DetectingStream
from augpod_ros.ros.logs import RosLogHandler, describe
from augpod_ros.ros.messages.conversions import label_info_message
from augpod_ros.ros.messages.decoders import choose_decoder
from augpod_ros.ros.parameters import Parameters
from augpod_ros.ros.relay import Relay
from augpod_ros.ros.relaying import RelayingStream
from augpod_ros.ros.topics import create_publisher
from augpod_ros.ros.transforms import TransformListener
from augpod_ros.ros.worker import DetectorBroken, Worker
from augpod_ros.settings import Settings

DetectorFactory = Callable[[Settings], Detector]

_WATCH_SECONDS = 0.2
_DIAGNOSTICS_SECONDS = 1.0
_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
_SUCCESS = TransitionCallbackReturn.SUCCESS


class DetectorNode(LifecycleNode):
    """Configured, it holds a warm model and its publishers. Active, it also subscribes."""

    def __init__(self, make_detector: DetectorFactory = Detector, **options: Any) -> None:
        super().__init__(NODE_NAME, **options)
        self._make_detector = make_detector
        self._detector: Detector | Relay | None = None
        self._worker = Worker()
        self._labelled: tuple[str, ...] = ()
        self._cameras: list[CameraStream] = []
        self._active = self._starting = False
        self._failure: Exception | None = None
        self.parameters = Parameters(self)
        self._transforms = TransformListener(self)
        self._labels = create_publisher(self, LabelInfo, "label_info", _LATCHED)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Simulated time may stand still or jump back, and the node must go on.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(_WATCH_SECONDS, self._watch, clock=steady)
        self.create_timer(_DIAGNOSTICS_SECONDS, self._publish_diagnostics, clock=steady)

    def start(self) -> None:
        """Configure and activate, or raise what stood in the way."""
        self._starting = True
        if self.trigger_configure() == _SUCCESS:
            self.trigger_activate()
        self._starting = False
        if isinstance(self._failure, InputError | OSError):
            raise InputError(describe(self._failure)) from self._failure
        if self._failure:
            raise DetectorBroken(f"cannot start: {describe(self._failure)}") from self._failure

    def release(self) -> None:
        """Stop working and free the model."""
        self._pause()
        self.parameters.detach()
        while self._cameras:
            self._cameras.pop().close()
        self._worker.close()
        self._worker = Worker()  # the old thread may hold on to caches
        if self._detector:
            self._detector.close()
            self._detector = None
        gc.collect()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._load, undo=self.release)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt(self._resume, undo=self._pause)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._pause()
        return _SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.release()
        return _SUCCESS

    on_shutdown = on_error = on_cleanup

    def _attempt(
        self, step: Callable[[], None], undo: Callable[[], None]
    ) -> TransitionCallbackReturn:
        self._failure = None
        try:
            with explained_imports():
                step()
        except Exception as error:  # rclpy would swallow it without a word
            self._failure = error.with_traceback(None)
            if not self._starting:  # `start` raises it
                self.get_logger().error(printable(describe(error)))
            undo()
            return TransitionCallbackReturn.FAILURE
        return _SUCCESS

    def _load(self) -> None:
        settings, options = self.parameters.settings, self.parameters.node_settings
        decode = choose_decoder(options.image_decoder)
        detector: Detector | Relay
        if settings.model == "topic":
            self._detector = detector = Relay(settings, keep_weak=options.tracking)
        else:
            self._detector = detector = self._make_detector(settings)
            detector.keep_weak = options.tracking
        for name in dict.fromkeys(options.cameras or [""]):
            context = CameraContext(self, name, self.parameters, self._transforms)
            self._cameras.append(
                RelayingStream(context, decode, detector, self._worker)
                if isinstance(detector, Relay)
                else DetectingStream(context, decode, detector, self._worker)
            )
        self._worker.run(detector.warm_up)  # torch keeps some of its caches per thread
        self.parameters.attach(self._update_detector)
        self._publish_labels()

    def _update_detector(self, changes: dict[str, Any]) -> None:
        if self._detector:
            self._detector.update(**changes)
            self._publish_labels()

    def _resume(self) -> None:
        if self._detector:
            self._worker.start()
            self._active = True
            self._watch()
            topics = ", ".join(camera.topic for camera in self._cameras)
            engine = ", ".join(filter(None, engine_of(self._detector).values()))
            self.get_logger().info(f"detecting on {engine}, from {topics}")

    def _pause(self) -> None:
        self._active = False
        self._worker.stop()
        for camera in self._cameras:
            camera.stop_listening()
        self._transforms.listen(False)

    def _watch(self) -> None:
        if self._detector and self._active:
            self._worker.raise_fault()
            self._transforms.listen(any(camera.wants_transforms for camera in self._cameras))
            for camera in self._cameras:
                camera.watch()
            if self._detector.class_names != self._labelled:  # a relay learns them as they come
                self._publish_labels()

    def _publish_labels(self) -> None:
        if detector := self._detector:
            stamp, self._labelled = self.get_clock().now().to_msg(), detector.class_names
            self._labels.publish(
                label_info_message(stamp, self._labelled, detector.score_threshold)
            )

    def _publish_diagnostics(self) -> None:
        report = DiagnosticArray()
        report.header.stamp = self.get_clock().now().to_msg()
        name = f"{self.get_namespace().rstrip('/')}/{self.get_name()}".lstrip("/")
        report.status.append(
            detector_status(
                name, self._detector, self._worker.busy_since, self._active, self._failure
            )
        )
        if self._active:
            report.status.extend(camera.status(name) for camera in self._cameras)
        self._diagnostics.publish(report)


def run_node(argv: list[str], make_detector: DetectorFactory) -> None:
    """Spin until interrupted, or until a fault is raised."""
    try:
        # rclpy's own handler would end the context under the worker's feet.
        rclpy.init(args=argv, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(str(error).split(", at ")[0]) from error
    try:
        node = DetectorNode(make_detector)
        library_log = logging.getLogger("augpod_ros")
        library_log.addHandler(RosLogHandler(node.get_logger()))
        library_log.setLevel(logging.INFO)
        try:
            if node.parameters.node_settings.autostart:
                node.start()
            rclpy.spin(node, SingleThreadedExecutor())
        finally:
            node.release()
            node.destroy_node()
    finally:
        rclpy.shutdown()
