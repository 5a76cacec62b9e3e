"""Builds the floor plan from posed depth images: floor height, rooms, walls, area and occupancy."""
