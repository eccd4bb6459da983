module JobService
  # What jobs can do. A task gets the number of the attempt and the job's arguments, and gives a result that JSON can hold.
  # It may run again after a crash, even if it had finished, so its effects should be safe to repeat.
  module Tasks
    def self.count_primes(_attempt, below)
      (2...Integer(below)).count { |number| (2..Integer.sqrt(number)).none? { |divisor| number % divisor == 0 } }
    end

    def self.wait(_attempt, seconds)
      sleep seconds
      seconds
    end

    # Stands for a call to a service that is down at first.
    def self.flaky(attempt, failures)
      raise IOError, "attempt #{attempt} failed" if attempt <= failures

      "attempt #{attempt} worked"
    end
  end
end
