"""Causes of slowness planted in applications on real servers, each with a decoy beside it.

Each module here has a dictionary PLANTS, from a name to a planting.Plant. Its application is in
test-apps/servers/plants, and the jars that it needs are PLANT_JARS in mk/servers.mk.
"""

import importlib
import pkgutil

PLANTS = {name: plant for module in pkgutil.iter_modules(__path__)
          for name, plant in importlib.import_module(f"plants.{module.name}").PLANTS.items()}
