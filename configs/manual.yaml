# A table, a camera and lamps that you work by hand, when prompted. The camera is one that OpenCV can open.
# Any of the three can move to a real controller: see the other presets.
format: 1

controllers:
  main:
    driver: manual

table:                   # mark its rim in degrees, counter-clockwise seen from above
  controller: main

arm:                     # angles are the camera's elevation: 0 level, 90 from above. On a tripod, keep only  fixed_deg: 30
  controller: main
  start_deg: 0
  min_deg: 0
  max_deg: 90

lamps:                   # for one light that is always on, delete this section
  controller: main
  rise_s: 0.1            # after you have answered, until the lamp is steady
  lights:                # every view is taken under each. Put the brightest first
    bright: {}
    dark: {}
    # middle: {}         # only for `capture --test`: a light between the other two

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
  step_deg: 30           # of table and arm: 4 elevations x 12 table angles x 2 lights = 96 frames
  lowest_deg: 0
  highest_deg: 90
  settle_s: 0.3          # after each move, for the shaking to die down
  # frames_folder: /mnt/big/frames   # to keep the frames on another disk
  # notify: [python3, tell_lab.py]   # run when a capture ends or fails

# recognition:           # folders, from this one
#   weights: weights     # the pretrained network, for a machine that cannot reach the model hub
#   negatives: rooms     # photos of your surroundings that show none of the objects, to train against
