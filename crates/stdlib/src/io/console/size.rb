require "io/console"

class << IO
  def default_console_size = [ENV["LINES"].to_i.nonzero? || 25, ENV["COLUMNS"].to_i.nonzero? || 80]
  def console_size = console&.winsize || default_console_size
end
