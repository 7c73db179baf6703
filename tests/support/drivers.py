"""Reaching a back end's own driver."""


def innermost(driver):
    """The driver under those that wrap it, such as Vulkan's validation and the check on loops."""
    while hasattr(driver, "_driver"):
        driver = driver._driver
    return driver
