"""Any controller that speaks in lines of text, which station.yaml spells out. It has met no physical board."""
