# A turntable, a camera arm and two lamps on GRBL 1.1, with a still camera on USB.
# It needs gphoto2, on Linux or macOS: in the checkout, pip install ".[dslr]"
# Nothing moves until the arm's three empty values are filled in. Then run `station check`.
# The drivers have met no physical hardware yet: stay by the rig, with nothing of value on it, for the first run.
#
# The station never changes the board's settings. Set these once, from any G-code console:
#   $100, $101   steps a degree of X and Y (one unit is one degree)
#   $110, $111   top speed, in degrees a minute
#   $120, $121   acceleration, in degrees a second squared; keep it low for a fragile object
#   $1=255       motors stay on between moves, so that the arm cannot sag
#   $32=0        laser mode off
format: 1

controllers:             # add a second or third, if table, arm or lamps have their own board
  main:
    driver: grbl
    port: /dev/ttyUSB0   # better a name under /dev/serial/by-id, which survives replugging; COM3 on Windows
    baud: 115200
    homing: false        # true: home with $H before each capture. Needs $22=1 and a switch on every axis

table:
  controller: main
  axis: X
  reversed: false        # true if positive moves turn it clockwise, seen from above
  speed_deg_s: 20        # of every move, the return included
  backlash_deg: 1        # a move back goes this much further, then comes forward
  start_deg: 0           # where it stands at the start; with homing, use -2 to leave room for the backlash
  endless: false         # true if no cable or switch keeps it from turning on and on; it then never rewinds

arm:                     # angles are the camera's elevation: 0 level, 90 from above. With no arm, keep only  fixed_deg: 30
  controller: main
  axis: Y
  reversed: false        # true if positive moves lower the camera
  speed_deg_s: 5
  backlash_deg: 1
  start_deg:             # FILL IN: where homing leaves it; without homing, where it rests when a capture starts
  min_deg:               # FILL IN: the lowest that it can go without touching anything
  max_deg:               # FILL IN: the highest

lamps:
  controller: main
  rise_s: 0.1            # until a switched lamp is steady: 0.1 for LEDs on a relay, 1 or more for halogen
  lights:                # every view is taken under each. The camera is locked under the first, so put the brightest first
    bright: {pwm: 1}     # pwm: the spindle pin D11, 0 to 1. Values in between can draw bands across the picture
    dark: {relay: true}  # relay: the coolant pin A3. A light may use both
    middle: {pwm: 0.25, relay: true}  # only for `capture --test`; make it look between the other two

camera:                  # set its dial to M, its lens to MF, and a fixed ISO and white balance
  driver: gphoto2
  device: auto           # the only one attached, or a model's name as `station check` lists it
  width: 6000            # of its JPEG
  height: 4000
  raw: false             # true if it is set to RAW+JPEG; both are kept
  timeout_s: 30          # for each of shooting, downloading and deleting
  options: {}            # gphoto2 settings, such as {capturetarget: Memory card, shutterspeed: 1/60}
  unlocked: []           # of exposure, white_balance and focus: those that may stay automatic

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
