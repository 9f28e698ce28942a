from hypothesis import HealthCheck, settings

from riata.runtime import processes

# A command that is run in a test's own process would be done before a worker had started.
processes.MOST_WORKERS = 0

settings.register_profile(
    "riata", derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("riata")
