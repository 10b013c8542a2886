# A simulated rig: the real drivers on a fake controller and a fake camera. It works as it is.
# Its frames are marked as simulated for good. For hardware, run `station init --rig grbl` in another folder.
format: 1

simulator:
  seed: 0                # of the sensor's noise
  meshes: {}             # your own objects beside the built-in ones, such as {vase: scans/vase.obj}
  rests: {}              # how it lies for `capture --flipped`, by the pass's label, such as {flipped: [90, 0, 30]}
  faults: []             # such as [{kind: reset, at_s: 60}, {kind: unplug_camera, at_s: 90, duration_s: 5}]
  # build: {crooked: 1}  # tilted and offset axes, backlash and a distorting lens, for `station calibrate` to find
  # studio: {backdrop: white, table: wood, offset_mm: [15, -8]}  # a visible table, shadows, an object off centre

controllers:
  main:
    driver: grbl
    port: sim
    homing: true         # table and arm have switches, so a capture can always resume

table:
  controller: main
  axis: X
  speed_deg_s: 30
  start_deg: -9          # where homing leaves it

arm:
  controller: main
  axis: Y
  speed_deg_s: 10
  start_deg: -2          # where homing leaves it
  min_deg: -2
  max_deg: 90

lamps:
  controller: main
  rise_s: 0.02
  lights:                # every view is taken under each
    bright: {pwm: 1}
    dark: {relay: true}
    middle: {pwm: 0.25, relay: true}  # but this one, which is for `capture --test`

camera:
  driver: opencv
  device: sim
  backend: v4l2
  width: 320
  height: 240
  lag_s: 0               # the fake camera has none; leave this out, and it is measured

capture:
  step_deg: 4.5          # of table and arm: 21 elevations x 80 table angles x 2 lights = 3,360 frames
  lowest_deg: 0
  highest_deg: 90
  settle_s: 0.15

safety:
  home_arm_unattended: true  # nothing can be damaged here

# recognition:           # folders, from this one
#   weights: weights     # the pretrained network, for a machine that cannot reach the model hub
#   negatives: rooms     # photos of your surroundings that show none of the objects, to train against
