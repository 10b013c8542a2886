# A turntable and a camera arm on Zaber rotary stages, with a camera that OpenCV can open.
# It needs the vendor's library, and no network: in the checkout, pip install ".[zaber]"
# Nothing moves until the arm's three empty values are filled in. Then run `station check`.
# The drivers have met no physical hardware yet: stay by the rig, with nothing of value on it, for the first run.
# Set each stage's acceleration, and limits that allow a whole turn from home, in Zaber Launcher.
format: 1

controllers:             # add a second or third, if table, arm or lamps have their own board
  main:
    driver: zaber
    port: /dev/ttyUSB0   # better a name under /dev/serial/by-id, which survives replugging; COM3 on Windows
    baud: 115200
    homing: true         # a Zaber axis moves only once it is homed

table:
  controller: main
  axis: 1                # the device's address; 1.2 is its second axis
  reversed: false        # true if positive moves turn it clockwise, seen from above
  speed_deg_s: 20        # of every move, the return included
  backlash_deg: 1        # a move back goes this much further, then comes forward
  start_deg: 0           # where it stands at the start; with homing, use -2 to leave room for the backlash
  endless: false         # true if no cable or switch keeps it from turning on and on; it then never rewinds

arm:                     # angles are the camera's elevation: 0 level, 90 from above. With no arm, keep only  fixed_deg: 30
  controller: main
  axis: 2
  reversed: false        # true if positive moves lower the camera
  speed_deg_s: 5
  backlash_deg: 1
  start_deg:             # FILL IN: where homing leaves it; without homing, where it rests when a capture starts
  min_deg:               # FILL IN: the lowest that it can go without touching anything
  max_deg:               # FILL IN: the highest

lamps:                   # for one light that is always on, delete this section
  controller: main
  rise_s: 0.1            # until a switched lamp is steady: 0.1 for LEDs on a relay, 1 or more for halogen
  all_off: [/1 io set do 1 0, /1 io set do 2 0]   # digital outputs; a stage with none needs another controller
  lights:                # the lines sent after all_off. The camera is locked under the first, so put the brightest first
    bright: {send: [/1 io set do 1 1]}
    dark: {send: [/1 io set do 2 1]}
    # middle: {send: [/1 io set do 3 1]}  # only for `capture --test`: a light between the other two. Add it to all_off too

camera:
  driver: opencv
  device: 0              # an index; on Linux, better a name under /dev/v4l/by-id
  # backend: v4l2        # v4l2 on Linux, dshow (or msmf) on Windows, avfoundation on macOS
  width: 640
  height: 480
  fps: 30
  # fourcc: MJPG         # some large sizes need it, but it is lossy
  queued_frames: 4       # old frames that the camera holds; raise it if a picture shows the pose before
  lag_s:                 # for how long new frames still show the past. Empty: measured with the lamps, on Linux
  exposure:              # these three are in the camera's own units. Empty: fixed where the camera puts them
  white_balance:
  focus:
  unlocked: []           # those of the three that the camera does not let a program fix

capture:
  step_deg: 4.5          # of table and arm: 21 elevations x 80 table angles x 2 lights = 3,360 frames
  lowest_deg: 0
  highest_deg: 90
  settle_s: 0.3          # after each move, for the shaking to die down
  # frames_folder: /mnt/big/frames   # to keep the frames on another disk
  # notify: [python3, tell_lab.py]   # run when a capture ends or fails

safety:
  home_arm_unattended: false  # true: after a reset the arm homes by itself, from wherever it stands
  clear_radius_mm:       # from the arm's pivot to the nearest part of camera or arm. Once set, a capture needs --size
  pivot_height_mm: 0     # of the pivot above the table's top
  margin_mm: 20

# recognition:           # folders, from this one
#   weights: weights     # the pretrained network, for a machine that cannot reach the model hub
#   negatives: rooms     # photos of your surroundings that show none of the objects, to train against
