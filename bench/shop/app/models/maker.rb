class Maker < ApplicationRecord
  has_many :products
end
