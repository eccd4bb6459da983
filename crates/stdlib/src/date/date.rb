# Calendar dates, with or without a time of day.
Primitive.define_date

require "date/numbers"
require "date/day"
require "date/date_time"
require "date/infinity"
require "date/formatting"
require "date/zones"
require "date/fields"
require "date/stamp"
require "date/parse"
require "date/standards"
require "date/strptime"
