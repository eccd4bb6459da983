class Product < ApplicationRecord
  belongs_to :maker
end
