"""Pose and camera geometry; boards, and the fits of camera and rig to views of them."""
