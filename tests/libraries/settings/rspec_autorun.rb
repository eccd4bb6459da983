require "rspec/autorun"

# To show more than a failure's first line, RSpec needs Ripper, which is a C extension.
RSpec.configure { |config| config.max_displayed_failure_line_count = 1 }
